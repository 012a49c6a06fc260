"""`stook serve`: the processes, their listeners, and the service that each worker offers."""
