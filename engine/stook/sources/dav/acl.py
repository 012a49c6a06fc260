"""A resource's ACL (RFC 3744) as an Access.

Entries count in their order, and the first that grants or denies reading to the viewer decides:
just as in a gate. An entry that cannot be evaluated is dropped if it grants, and hides the
resource if it denies.
"""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from stook.access import Access, principal, principals
from stook.errors import UsageError
from stook.extract.markup import Element, local_name
from stook.sources.dav.listing import Resource, principal_address
from stook.sources.model import Cause
from stook.sources.web.trouble import Trouble

USUAL_PRINCIPALS = ((r"/(?:.*/)?users/([^/]+)", "user:*"), (r"/(?:.*/)?groups/([^/]+)", "group:*"))
_READING = frozenset(("{DAV:}read", "{DAV:}all"))
_NOT_READING = frozenset(
    f"{{DAV:}}{name}"
    for name in (
        *("write", "write-properties", "write-content", "write-acl", "bind", "unbind", "unlock"),
        *("read-acl", "read-current-user-privilege-set"),
    )
)


class AclReader:
    def __init__(self, mapping: Mapping[str, str]) -> None:
        for name in mapping.values():
            principal(name.replace("*", "1"))
        given = [
            (re.escape(unquote(address).rstrip("/")).replace(r"\*", "([^/]+)"), name)
            for address, name in mapping.items()
        ]
        self._mapping = [(re.compile(each), name) for each, name in given or USUAL_PRINCIPALS]

    def access(self, url: str, resource: Resource, top: str) -> Access | None:
        """None if it has no ACL. Raises Trouble if nobody can be known to have the right.

        The caller applies the ACLs of the folders from the path `top` down.
        """
        if "acl" in resource.withheld:
            raise unsure("the server withholds its ACL", "give the account the read-acl privilege")
        acl = resource.properties.get("acl")
        if acl is None:
            return None
        self._check_inherited(url, resource, top)
        gate = []
        for entry in acl.iterchildren("{DAV:}ace"):
            denied = {each.tag for each in entry.iterfind("{DAV:}deny/{DAV:}privilege/*")}
            granted = {each.tag for each in entry.iterfind("{DAV:}grant/{DAV:}privilege/*")}
            denies = bool(denied - _NOT_READING)  # a server's own privilege may contain reading
            if not (denies or granted & _READING):
                continue
            whom = entry.find("{DAV:}principal/*")
            if whom is not None and whom.tag == "{DAV:}unauthenticated":
                continue  # visitors are never admitted
            if name := self._name(url, resource, whom):
                gate.append((not denies, name))
            elif denies:
                message = "its ACL denies reading to a principal that stook cannot name"
                raise unsure(message, "map the server's principals in dav_principals")
        return Access([gate])

    def _check_inherited(self, url: str, resource: Resource, top: str) -> None:
        """The ACLs that this property lists must grant too."""
        others = resource.properties.get("inherited-acl-set")
        for href in () if others is None else others.iterchildren("{DAV:}href"):
            path = principal_address(url, href.text or "")
            if not (resource.path.startswith(path + "/") and path.startswith(top)):
                message = "it depends on the ACL of a resource outside the crawled folders"
                raise unsure(message, "start higher up, or give the source readers")

    def _name(self, url: str, resource: Resource, whom: Element | None) -> str | None:
        if whom is not None and whom.tag in ("{DAV:}all", "{DAV:}authenticated"):
            return principals.AUTHENTICATED
        if whom is not None and whom.tag == "{DAV:}property":
            named = whom.find("{DAV:}*")
            holder = None if named is None else resource.properties.get(local_name(named))
            whom = None if holder is None else holder.find("{DAV:}href")
        if whom is None or whom.tag != "{DAV:}href":
            return None
        address = unquote(principal_address(url, whom.text or ""))
        for pattern, name in self._mapping:
            if found := pattern.fullmatch(address):
                try:
                    return principal(name.replace("*", found[1]) if found.groups() else name)
                except UsageError:
                    return None
        return None


def unsure(message: str, remedy: str) -> Trouble:
    return Trouble(message, remedy, Cause.REFUSED)
