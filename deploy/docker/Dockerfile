# From the top of the checkout: docker build -f deploy/docker/Dockerfile -t supercollector .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /built

FROM debian:bookworm-slim
RUN install -d -o 9630 -g 9630 /var/lib/supercollector
COPY --from=build /built/bin/supercollector /usr/local/bin/supercollector
USER 9630:9630
ENV SUPERCOLLECTOR_STATE_DIR=/var/lib/supercollector
EXPOSE 9630 9631 9632 9633
ENTRYPOINT ["supercollector"]
CMD ["demo", "--listen", "0.0.0.0:9630", "--http", "0.0.0.0:9631", "--insecure"]
