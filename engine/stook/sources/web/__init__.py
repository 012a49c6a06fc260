"""Speaking HTTP to other people's servers: addresses, accounts, manners and limits.

Importing this package loads the settings alone.
"""

from stook.sources.web.settings import Account, Impact, Network, WebLimits, WebSettings

__all__ = ["Account", "Impact", "Network", "WebLimits", "WebSettings"]
