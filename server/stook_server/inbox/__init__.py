"""What people send to the administrators: feedback, and addresses that they want crawled."""

from stook_server.inbox.addresses import crawlable_address
from stook_server.inbox.store import LONGEST, Inbox, InboxFullError, Message

__all__ = ["LONGEST", "Inbox", "InboxFullError", "Message", "crawlable_address"]
