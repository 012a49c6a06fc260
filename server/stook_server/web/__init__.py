"""The HTTP API and the pages. Every command imports `settings`, so the rest is loaded late."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from stook_server.serving.service import Service


def create_app(service: Service) -> ASGIApp:
    from stook_server.web.app import App

    return App(service)
