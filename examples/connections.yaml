# The Connections that the examples refer to. Put in your own addresses and credentials.
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: search
spec:
  elasticsearch:
    url: https://search-es-http:9200
    username: tributary
    password:
      secretKeyRef: { name: search-user, key: password }
    tls:
      ca:
        secretKeyRef: { name: search-es-http-certs-public, key: ca.crt }
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: lake
spec:
  hdfs:
    namenodes: ["http://namenode-1:9870", "http://namenode-2:9870"]
    user: etl
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: blog
spec:
  jdbc:
    url: jdbc:postgresql://db:5432/blog
    username: etl
    password:
      secretKeyRef: { name: db-user, key: password }

---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: shop
spec:
  jdbc:
    url: jdbc:postgresql://db:5432/shop
    username: follower
    password:
      secretKeyRef: { name: db-user, key: password }
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: events
spec:
  kafka:
    brokers: ["kafka:9092"]
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: senders
spec:
  listener:
    token:
      secretKeyRef: { name: senders, key: key }
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: noticias
spec:
  http:
    url: https://noticias.example/rss.xml
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: models
spec:
  # An OpenAI-compatible embeddings server, such as llama.cpp's.
  http:
    url: http://models:8080/v1
    token:
      secretKeyRef: { name: models, key: key }
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: metastore
spec:
  hive:
    uris: ["thrift://metastore:9083"]
    user: etl
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: warehouse
spec:
  s3:
    bucket: warehouse
    endpoint: http://objects:9000 # leave out for AWS
    accessKeyId:
      secretKeyRef: { name: warehouse, key: id }
    secretAccessKey:
      secretKeyRef: { name: warehouse, key: secret }
---
apiVersion: tributary.dev/v1alpha1
kind: Connection
metadata:
  name: catalog
spec:
  icebergRest:
    url: http://catalog:8181
    prefix: warehouse
