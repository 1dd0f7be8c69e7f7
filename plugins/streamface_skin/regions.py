"""The stage that turns a skin mask into candidates."""

from pathlib import Path

from streamface import Detections, Frame, Mask, Search, Stage, option
from streamface_vision.boxes import smallest_face
from streamface_vision.models import load_model

KIND = "face template"
SHIPPED = Path(__file__).parent / "models" / "regions.npz"


class SkinRegions(Stage):
    """Proposes face-shaped windows, best first, by how their skin and edges are laid out.

    Skin raises a window's rank but is not required, and where the mask shows none (grey video,
    odd light) there are half as many candidates again.
    """

    min_face: float | None = option(None, "The smallest face height sought, in pixels.", ge=8)
    share: float = option(0.04, "The most windows to propose, as a share of all.", gt=0, le=1)
    model: Path | None = option(None, "A file from `train regions`. Default: ours.", fixed=True)

    def open(self) -> None:
        from streamface_skin.proposing import Template

        self._template = Template.of(load_model(self.model or SHIPPED, KIND))

    def process(self, frame: Frame, mask: Mask, search: Search | None) -> Detections:
        if search and not len(search.regions):
            return Detections()
        min_face = smallest_face(self.min_face, frame.size)
        regions = search.regions if search else None
        share = self.share if mask.pixels.max() >= 128 else 1.5 * self.share
        return self._template.propose(frame, mask, min_face, share, regions)
