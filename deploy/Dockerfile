# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.txt README.md ./
COPY governance governance
COPY templates templates
COPY static static
RUN python -m venv /opt/forewarn && /opt/forewarn/bin/pip install --no-cache-dir ".[all]"

FROM python:3.13-slim
COPY --from=build /opt/forewarn /opt/forewarn
# A new volume takes its owner and mode from this folder.
RUN useradd --create-home --uid 10001 forewarn && install -d -o forewarn -g forewarn -m 700 /data
ENV PATH=/opt/forewarn/bin:$PATH
ENV FOREWARN_DATA_DIR=/data
ENV FOREWARN_LOG_FORMAT=json
USER 10001
WORKDIR /home/forewarn
EXPOSE 8000
CMD ["gunicorn", "governance.wsgi", "--bind", "0.0.0.0:8000", "--threads", "8", "--timeout", "120"]
