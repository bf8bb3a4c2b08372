from glob import glob

from setuptools import find_packages, setup

NAME = "grasp_description"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={NAME: ["NOTICE.md", "licences/*", "objects/*", "arms/**/*", "grippers/**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *((f"share/{folder}", glob(f"{folder}/*.stl")) for folder in glob(f"{NAME}/*/*/meshes")),
    ],
    extras_require={"test": ["pytest"]},
)
