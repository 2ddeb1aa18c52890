# Publishes the image and the chart when a version is tagged. docs/internals/development.md says what it needs.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4

      - name: Check the tag and the settings
        run: |
          version=${GITHUB_REF_NAME#v}
          if [ "$version" != "$(jq -r .version package.json)" ] || [ "$version" != "$(yq .appVersion charts/tributary/Chart.yaml)" ]; then
            echo "::error::package.json and Chart.yaml must have the tag's version, $version."
            exit 1
          fi
          if [ -z "$REGISTRY" ]; then
            echo "::error::Set the repository's variable REGISTRY to HOST/PATH."
            exit 1
          fi
          echo "VERSION=$version" >>"$GITHUB_ENV"
          echo "REGISTRY_HOST=${REGISTRY%%/*}" >>"$GITHUB_ENV"

      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: azure/setup-helm@v4

      # Helm reads the same credentials.
      - uses: docker/login-action@v3
        with:
          registry: ${{ env.REGISTRY_HOST }}
          username: ${{ secrets.REGISTRY_USERNAME }}
          password: ${{ secrets.REGISTRY_PASSWORD }}

      - name: Publish the image
        uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          tags: ${{ env.REGISTRY }}/tributary:${{ env.VERSION }}
          push: true

      - name: Publish the chart, which names that image
        run: |
          yq --inplace '.image.repository = strenv(REGISTRY) + "/tributary"' charts/tributary/values.yaml
          helm package charts/tributary --version "$VERSION"
          helm push "tributary-$VERSION.tgz" "oci://$REGISTRY/charts"

      - name: Make the release, with the chart and the editors' schemas
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md." "tributary-$VERSION.tgz" schemas/*.json
