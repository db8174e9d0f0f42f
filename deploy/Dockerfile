# From the repository's root: docker build --file deploy/Dockerfile --tag codegrep .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package codegrep-cli --no-default-features --features serve

FROM debian:bookworm-slim
# tini reaps the helpers that Git leaves behind when a fetch is stopped.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home codegrep \
    && install --directory --owner 10001 --group 10001 /var/lib/codegrep /var/cache/codegrep
COPY --from=build /source/target/release/codegrep /usr/local/bin/
COPY LICENSE NOTICES* /usr/share/doc/codegrep/
USER 10001:10001
EXPOSE 8377
ENTRYPOINT ["tini", "--", "codegrep"]
CMD ["serve", "/etc/codegrep/codegrep.toml"]
