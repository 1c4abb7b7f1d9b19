"""A model behind an OpenAI-compatible server."""

from repeng_nb.generation.server.address import Server
from repeng_nb.generation.server.asking import request_replies
