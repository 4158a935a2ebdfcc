# From the repository's root: docker build -f deploy/Dockerfile -t sette:0.1.0 .
ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /source
COPY . .
RUN sh deploy/install.sh /opt/sette

FROM ${BASE}
RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin sette
COPY --from=build /opt/sette /opt/sette
ENV PATH=/opt/sette/bin:$PATH \
    SETTE_LISTEN=0.0.0.0:50051 \
    SETTE_METRICS=0.0.0.0:9464 \
    SETTE_KEYS=/run/secrets
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 50051 9464
ENTRYPOINT ["sette"]
CMD ["serve"]
