"""The image trunk of the bin networks: lay the image flat on the tray, then map what is there."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from grasp_core.arrays import Floats
from grasp_core.sensors.observation import View
from grasp_core.tasks.tray_grid import ANGLES, TrayGrid, with_extrinsic_error
from grasp_policy.networks.layers import convolution
from grasp_policy.networks.precision import mixed_precision

EXTRINSIC_UNIT_M = 0.015
_LEVEL, _UNIT = 64, 24  # the floor, and 12 mm, in a flat image's heights


class TopView(nn.Module):
    """A U-Net over `TrayGrid`, which also estimates the camera's extrinsic error.

    It can, because the tray stands where the cell file says. Stored weights, buffers and ONNX files
    call that error `drift`.
    """

    _places: Tensor

    def __init__(self, grid: TrayGrid, view: View, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        self._grid, self._view = grid, view
        self.register_buffer("_places", self._places_after(np.zeros((1, 2, 3))), persistent=False)
        self._with_depth = view.sensor != "rgb"
        self._colours, inputs = inputs - self._with_depth, inputs + self._with_depth
        fine, middle, coarse = width, 2 * width, 3 * width
        self.fine = nn.Sequential(*convolution(inputs, fine, 4, 2, 1), *convolution(fine, fine))
        self.middle = nn.Sequential(*convolution(fine, middle, 3, 2), *convolution(middle, middle))
        self.coarse = nn.Sequential(
            *convolution(middle, coarse, 3, 2), *convolution(coarse, coarse)
        )
        self.to_middle, self.to_fine = nn.Conv2d(coarse, middle, 1), nn.Conv2d(middle, fine, 1)
        self.mix = nn.Sequential(*convolution(middle, middle))
        self.maps = nn.Sequential(*convolution(fine, fine), nn.Conv2d(fine, outputs, 1))
        self.drift = nn.Sequential(
            *convolution(coarse, 8, 1, padding=0),
            nn.Flatten(),
            nn.Linear(8 * grid.shape[0] * grid.shape[1] // 16, 64),
            nn.SiLU(),
            nn.Linear(64, 6),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def lay_flat(self, image: Tensor, extrinsic_errors: Floats | None = None) -> Tensor:
        """(n, 2 rows, 2 columns, channels) uint8, from policy images. Nothing in it is learnt.

        Height becomes two channels: from the median, which is the floor's, and where it is known.
        Any `extrinsic_errors` are undone.
        """
        places = (
            self._places
            if extrinsic_errors is None
            else self._places_after(extrinsic_errors).to(image.device)
        )
        pixels, places = image.permute(0, 3, 1, 2).float(), places.expand(len(image), -1, -1, -1)
        if self._with_depth:
            pixels = torch.cat([pixels, (pixels[:, -1:] > 0).float()], 1)
        flat = functional.grid_sample(pixels, places, padding_mode="border", align_corners=False)
        if self._with_depth:
            known = flat[:, -1]
            height = flat[:, -2] / torch.where(known > 0.2, known, torch.nan)
            sparse = height[:, ::3, ::3].flatten(1)  # its median by hand, since ONNX has none
            middle = ((~sparse.isnan()).sum(dim=1, keepdim=True) - 1).clamp(min=0) // 2
            floor = sparse.nan_to_num(1e3).sort(dim=1)[0].gather(1, middle)[..., None]
            flat[:, -2] = (_LEVEL + 3 * (height - floor).nan_to_num()).clamp(0, 255)
            flat[:, -1] = _LEVEL * (0.5 + known / 2)
        return flat.round().byte().permute(0, 2, 3, 1).contiguous()

    def forward(self, flat: Tensor) -> tuple[Tensor, Tensor]:
        """Maps of the tray as it appears, (n, outputs, rows, columns), and the extrinsic error."""
        pixels = flat.permute(0, 3, 1, 2).float()
        sparse = pixels[:, : self._colours, ::4, ::4]
        mean = sparse.mean(dim=(2, 3), keepdim=True)
        scale = 8 + (sparse - mean).abs().mean(dim=(1, 2, 3), keepdim=True).expand_as(mean)
        if self._with_depth:
            more = (0, 0, 0, 0, 0, 2)
            mean, scale = (
                functional.pad(mean, more, value=_LEVEL),
                functional.pad(scale, more, value=_UNIT),
            )
        with mixed_precision(pixels):
            fine = self.fine((pixels - mean) / scale)
            middle = self.middle(fine)
            coarse = self.coarse(middle)
            middle = self.mix(
                middle + functional.interpolate(self.to_middle(coarse), scale_factor=2)
            )
            maps = self.maps(fine + functional.interpolate(self.to_fine(middle), scale_factor=2))
            extrinsic_error = self.drift(coarse)
        return maps.float(), EXTRINSIC_UNIT_M * extrinsic_error.float().view(-1, 2, 3)

    def expect_few(self, first: int) -> None:
        """Start the maps from that one on as the logits of something rare."""
        last = self.maps[-1]
        assert isinstance(last, nn.Conv2d) and last.bias is not None
        nn.init.constant_(last.bias[first:], -3.0)

    def _places_after(self, extrinsic_errors: Floats) -> Tensor:
        """Where each flat pixel is in the image, from -1 to 1, (n, 2 rows, 2 columns, 2)."""
        grid, camera = self._grid, self._grid.cell.camera
        points_m = with_extrinsic_error(grid.centres(2), extrinsic_errors[:, None])
        pixels = grid.pixels(points_m, camera.to_base, self._view.lens(camera))
        return torch.from_numpy(np.nan_to_num(2 * pixels / self._view.size - 1)).float()


def grasp_map_losses(logits: Tensor, chances: Tensor) -> dict[str, Tensor]:
    """Both are (n, 2 ANGLES, rows, columns)."""
    errors = functional.binary_cross_entropy_with_logits(logits, chances, reduction="none")
    return {"grip": 60 * errors[:, :ANGLES].mean(), "landing": 10 * errors[:, ANGLES:].mean()}


def extrinsic_loss(found: Tensor, true: Tensor) -> Tensor:
    return 2 * functional.smooth_l1_loss(
        found / EXTRINSIC_UNIT_M, true / EXTRINSIC_UNIT_M, beta=0.1
    )
