"""Redraw the README's animation, in which the tolerance slider goes down and comes back: `make screenshots`."""

from io import BytesIO
from pathlib import Path

from PIL import Image

from tests.browsing import Tab, chromium, serving

PLACES, PRESSES, WIDTH = 14, 3, 1024
FRAME_MILLISECONDS, END_MILLISECONDS = 160, 1200


def photographs() -> list[Image.Image]:
    with serving() as server, chromium() as browser:
        tab = Tab(browser).open_lab(f"{server.url}tolerance?tolerance=2")
        tab.choose("Pace", "Full speed")
        frames = []
        for _ in range(PLACES):
            tab.finish()
            tab.page.evaluate("document.activeElement.blur()")
            tab.page.mouse.move(700, 20)
            tab.page.wait_for_timeout(1200)
            frames.append(Image.open(BytesIO(tab.page.screenshot())).convert("RGB"))
            for _ in range(PRESSES):
                tab.slider("Tolerance").press("ArrowLeft")
        return frames


def main() -> None:
    frames = [frame.resize((WIDTH, WIDTH * frame.height // frame.width), Image.LANCZOS) for frame in photographs()]
    # With one palette, whatever stays still is stored only once.
    palette = frames[len(frames) // 2].quantize(128, Image.Quantize.FASTOCTREE)
    frames = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames]
    leg = [END_MILLISECONDS] + [FRAME_MILLISECONDS] * (len(frames) - 2)
    there_and_back = [*frames[1:], *frames[-2:0:-1]]
    path = Path(__file__).with_name("tolerance.gif")
    frames[0].save(path, save_all=True, append_images=there_and_back, duration=leg * 2, loop=0, optimize=True)


if __name__ == "__main__":
    main()
