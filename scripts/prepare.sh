#!/bin/sh
# Builds the package whenever npm installs or packs it from source.
#
# For `npm install --global GIT_URL`, npm clones the repository into its cache and runs `npm install` there, but passes
# --global on. That installs no compiler, and puts a link to the clone, which is about to be deleted, in the place where
# the package will be unpacked. Dependencies that were unpacked there are lost too, so package.json bundles them.
set -eu
case $(basename "$PWD") in
  git-clone*)
    # npm runs this script twice. It sets this variable the first time, and still needs the link then.
    [ -z "${_PACOTE_NO_PREPARE_:-}" ] || exit 0
    installed=$(npm root --global)/$npm_package_name
    if [ -L "$installed" ] && [ "$installed" -ef . ]; then rm "$installed" && mkdir "$installed"; fi
    [ -d node_modules/typescript ] || npm ci --global=false --location=project --include=dev --ignore-scripts
    ;;
esac
npm run --global=false build
