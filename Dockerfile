# One image for every odpipe service, because a task names its code and its files by path.
FROM python:3.14-slim-bookworm

# LightGBM needs libgomp1, and pyosmium libexpat1.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 libgomp1 \
    && rm -rf /var/lib/apt/lists/*

# On Linux, torch brings its own CUDA libraries. They are several GB, so they get a layer that edits keep.
COPY constraints.txt /opt/odpipe/
RUN pip install --no-cache-dir --constraint /opt/odpipe/constraints.txt torch

COPY . /opt/odpipe
RUN pip install --no-cache-dir --constraint /opt/odpipe/constraints.txt '/opt/odpipe[cluster]'

# A new named volume takes the owner of the folder that it covers. Every host must use the same id.
RUN useradd --uid 10001 --create-home odpipe \
    && install --directory --owner odpipe --group odpipe /var/lib/odpipe /opt/odpipe/dagster_home/compose
USER odpipe

# Not /opt/odpipe, whose odpipe/ folder would hide the installed package and its assets.
WORKDIR /var/lib/odpipe
