from setuptools import find_packages, setup

NAME = "grasp_core"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={
        NAME: [
            "config/*.*",
            "config/cells/*",
            "config/looks/*",
            "config/recipes/*",
            "config/policies/*/*",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    extras_require={"test": ["pytest"]},
)
