"""One folder for each `method` of a recipe, with its trainer and its settings."""

#: For each `method`, the trainer of each `network.kind` that it can train, as module:class.
TRAINERS = {
    "distil": {"keypoints": "dagger.trainer:DaggerTrainer"},
    "rcan": {"keypoints": "rcan.trainer:RcanTrainer"},
    "ppo": {"published": "ppo.trainer:PpoTrainer"},
    "sac": {
        "keypoints": "sac.keypoint_trainer:KeypointSacTrainer",
        "published": "sac.trainer:PixelSacTrainer",
    },
    "maps": {"maps": "grasp_maps.trainer:GraspMapsTrainer"},
    "outcomes": {"ranker": "ranking.trainer:RankerTrainer"},
    "qtopt": {"q": "qtopt.trainer:QtOptTrainer"},
}
