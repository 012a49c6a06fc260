"""What an administrator can do to a home. Operations return values and print nothing."""
