# An example image for Kubernetes. From the top of the checkout: docker build -f conf/Dockerfile .
# Spark's own images have Python 3.10, so its files are copied onto a Python that spark-lax runs on.
ARG SPARK_IMAGE=spark:4.0.0-java17
FROM ${SPARK_IMAGE} AS spark

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless tini gosu libnss-wrapper procps \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --system --gid 185 spark \
    && useradd --system --uid 185 --gid spark spark
COPY --from=spark --chown=spark:spark /opt/spark /opt/spark
COPY --from=spark /opt/entrypoint.sh /opt/decom.sh /opt/

COPY pyproject.toml README.md LICENSE /opt/spark-lax/
COPY spark_lax /opt/spark-lax/spark_lax
COPY jobs /opt/spark-lax/jobs
RUN pip install --no-cache-dir /opt/spark-lax

ENV SPARK_HOME=/opt/spark PYSPARK_PYTHON=python3
WORKDIR /opt/spark/work-dir
USER spark
ENTRYPOINT ["/opt/entrypoint.sh"]
