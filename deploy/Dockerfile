# From the repository's root: docker build -f deploy/Dockerfile -t reckon .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/reckon ./cmd/reckon && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/reckon /usr/bin/reckon
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# On these addresses the server starts only with RECKON_TOKEN, or with tokens in its config.
ENV RECKON_DATA=/data RECKON_RESP=:7379 RECKON_HTTP=:7380
VOLUME /data
EXPOSE 7379 7380
ENTRYPOINT ["/usr/bin/reckon"]
CMD ["serve"]
