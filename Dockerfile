# A server, or a node of a Ray cluster. See docs/deployment.md.
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install -y --no-install-recommends git g++ ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home proofgauge

COPY pyproject.toml CMakeLists.txt README.md LICENSE /opt/proofgauge/
COPY native /opt/proofgauge/native
COPY src /opt/proofgauge/src
RUN pip install --no-cache-dir '/opt/proofgauge[ray]'

USER proofgauge
WORKDIR /home/proofgauge
ENV RAY_USAGE_STATS_ENABLED=0
# Without that file, a Ray head asks cloud metadata addresses where it runs.
RUN proofgauge setup lean && echo '{}' > ray_bootstrap_config.yaml

EXPOSE 8000
# This address needs a key: pass PROOFGAUGE_API_KEY.
CMD ["proofgauge", "serve", "--host", "0.0.0.0"]
