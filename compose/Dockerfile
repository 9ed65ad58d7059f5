# From the top of the repository: docker build -f compose/Dockerfile .
FROM golang:1.27-alpine AS build
# With cgo, the SQL parser starts at once.
RUN apk add --no-cache build-base
WORKDIR /source
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN go build -trimpath -ldflags '-s -w' -o /programs/ ./cmd/streamcube ./compose/orders

FROM alpine:3.22
RUN apk add --no-cache tzdata && adduser -D -H -u 10001 streamcube && install -d -o streamcube /data
COPY --from=build /programs/ /usr/local/bin/
USER 10001
ENV STREAMCUBE_DATA=/data
ENTRYPOINT ["streamcube"]
