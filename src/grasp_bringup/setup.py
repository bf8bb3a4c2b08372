from glob import glob

from setuptools import find_packages, setup

NAME = "grasp_bringup"
CONFIG = ["config", "config/looks", "config/recipes", *glob("config/policies/*")]

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.py")),
        *((f"share/{NAME}/{folder}", glob(f"{folder}/*.*")) for folder in CONFIG),
    ],
    extras_require={"test": ["pytest"]},
)
