"""The command line, the HTTP API, the MCP server and the inspector page."""
