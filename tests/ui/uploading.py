"""Giving a page a file, with no browser."""


def send_file(button, name, content, finish=True):
    """In the messages that the browser sends, after any check of its own."""
    button._handle_msg({"status": "initializing"})
    for start in range(0, len(content), button.chunk_size):
        button._handle_msg({"status": "upload_event", "name": name, "data": content[start : start + button.chunk_size]})
    if finish:
        button._handle_msg({"status": "finished"})
