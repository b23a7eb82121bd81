"""The gallery. Serve it with its labs by ``panel serve apps/*.py --index index``."""

from explorer.ui.pages.gallery import gallery_page

gallery_page().servable()
