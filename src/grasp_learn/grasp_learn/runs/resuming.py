"""Checks that an unfinished run can go on from what its folder holds."""

from operator import attrgetter

from grasp_core.errors import GraspError
from grasp_core.files.settings import check
from grasp_core.policy_card import CARD_FILE, PolicyCard, load_card
from grasp_learn.evaluation.evaluate import misfit
from grasp_learn.runs.checkpoints import FILE
from grasp_learn.runs.folder import RunFolder, Summary
from grasp_learn.runs.recipe import Recipe

#: The keys that say what the saved weights and samples mean. A resumed run may change the others.
_FIXED = (
    *("method", "rules", "cell", "image_size", "crop", "sensor", "stacked", "observe", "action"),
    *("network", "rcan.channels", "qtopt.generator_share"),
)


def summary_without_checkpoint(run: RunFolder) -> Summary:
    """Of a run that has saved nothing yet, or that ended just before it wrote `run.json`."""
    card = _saved_card(run)
    if card and card.training.get("finished"):
        saved = {key: card.training[key] for key in card.training if key != "recipe"}
        return check(Summary, saved | {"policy": run.summary.policy}, run.summary.policy)
    if card or run.summary.samples:
        raise GraspError(
            f"{run.path} has lost its {FILE}, so it cannot go on, and starting again would "
            "overwrite its policy; put the file back, or train into a new folder"
        )
    return run.summary


def require_same_policy(run: RunFolder) -> None:
    """Refuse a `recipe.yaml` or `cell.yaml` that no longer describes the saved policy."""
    if not (card := _saved_card(run)):
        return
    card_file = run.path / "policy" / CARD_FILE
    saved = check(Recipe, card.training.get("recipe", {}), card_file)
    changed = [key for key in _FIXED if attrgetter(key)(saved) != attrgetter(key)(run.recipe)]
    if bool(saved.generator) != bool(run.recipe.generator):
        changed.append("generator")
    if changed:
        raise GraspError(
            f"{run.path / 'recipe.yaml'} has another {' and '.join(changed)} than the checkpoint; "
            f"undo that ({card_file} has the old recipe), or train into a new folder"
        )
    if misfit(card, run.cell) or card.view != run.recipe.card(run.cell).view:
        raise GraspError(
            f"{run.path / 'cell.yaml'} is another cell than the checkpoint's; "
            f"undo that ({card_file} has the old cell), or train into a new folder"
        )


def _saved_card(run: RunFolder) -> PolicyCard | None:
    """None also if it is damaged: the next checkpoint renews it."""
    try:
        return load_card(run.path / "policy")
    except GraspError:
        return None
