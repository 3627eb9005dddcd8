# The same files as `scripts/image` writes to build/image.tar.
FROM debian:12-slim AS build
WORKDIR /podprof
# Packages first, so that a change to the code keeps this layer.
COPY scripts/lib/common.sh scripts/lib/tools.sh scripts/lib/
COPY scripts/packages/build.txt scripts/packages/image.txt scripts/packages/
RUN bash -c 'source scripts/lib/tools.sh && need_package_list build image && need_node'
COPY . .
RUN scripts/image rootfs /rootfs

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/bin:/bin
