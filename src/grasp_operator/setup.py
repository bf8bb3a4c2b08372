from setuptools import find_packages, setup

NAME = "grasp_operator"

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["*.html", "*.js", "*.css"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "monitor = grasp_operator:run_monitor",
            "recorder = grasp_operator:run_recorder",
        ]
    },
    extras_require={"test": ["pytest"]},
)
