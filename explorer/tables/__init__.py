"""Tables going in and out: pandas frames, their text formats, users' sheets, and the published figures."""
