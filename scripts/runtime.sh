# shellcheck shell=bash disable=SC2034
# Links a trimmed Java runtime for any platform of the release, on one Linux machine. Sourced after tools.sh.
# A platform is written like linux-arm64 or darwin-amd64.

JAVA_MODULES=java.base,java.logging,java.management,java.naming,java.net.http,java.sql,java.xml,java.desktop
JAVA_MODULES+=,java.instrument,jdk.httpserver,jdk.management,jdk.unsupported,jdk.zipfs
# The first Debian release with JDK 25.
DEBIAN_RELEASE=trixie
NO_DEBIAN_MIRROR="they are made from Debian's packages, and this machine's apt has no Debian source. Set DEBIAN_MIRROR to a mirror's address, which ends in /debian."

images_folder() { if [[ $1 == "$(go_arch)" ]]; then echo target/images; else echo "target/images-$1"; fi; }

# apt_source LABEL: the address from which this machine's apt takes the archive with that label, if it does.
apt_source() {
  # shellcheck disable=SC2016 # apt expands this.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n '1s|/$||p'
}

debian_mirror() {
  [[ -n ${DEBIAN_MIRROR:-$(apt_source Debian)} ]] || apt_update_once
  local mirror=${DEBIAN_MIRROR:-$(apt_source Debian)}
  echo "${mirror%/}"
}

# debian_download ARCHITECTURE DIR PACKAGE...: with an apt state of its own, so that this machine's stays as it is.
debian_download() {
  local apt=$2/apt mirror security keys='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' options
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || die "cannot fetch the $1 libraries: $NO_DEBIAN_MIRROR"
  security=$(apt_source Debian-Security)
  need_packages debian-archive-keyring
  mkdir -p "$apt/lists/partial"
  printf 'deb %s %s main\n' "$keys $mirror" "$DEBIAN_RELEASE" "$keys ${security:-$mirror-security}" "$DEBIAN_RELEASE-security" >"$apt/sources.list"
  options=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$apt/lists"
    -o Dir::State::status=/dev/null -o "Dir::Cache=$apt" -o "APT::Architecture=$1" -o "APT::Architectures=$1"
    -o Acquire::Languages=none -o "APT::Sandbox::User=$(id -un)")
  apt-get "${options[@]}" update
  (cd "$2" && apt-get "${options[@]}" download "${@:3}")
  rm -r "$apt"
}

# fetch_debian ARCHITECTURE DIR: leaves the JDK's modules in jmods, catatonit in usr/bin, and an image's C libraries in root.
fetch_debian() {
  local root=$2/root package libraries=(libc6 libgcc-s1 libstdc++6 zlib1g)
  debian_download "$1" "$2" openjdk-25-jdk-headless catatonit base-files "${libraries[@]}"
  mkdir -p "$root"/{etc,var/lib/dpkg/status.d}
  for package in "${libraries[@]}"; do
    dpkg-deb -x "$2/${package}_"*.deb "$root"
    { echo 'Status: install ok installed' && dpkg-deb --field "$2/${package}_"*.deb; } >"$root/var/lib/dpkg/status.d/$package"
  done
  rm -r "${root:?}"/usr/{share,lib/*/gconv}
  ln -s usr/lib "$root/lib"
  [[ ! -d $root/usr/lib64 ]] || ln -s usr/lib64 "$root/lib64"
  for package in openjdk-25-jdk-headless catatonit base-files; do dpkg-deb -x "$2/${package}_"*.deb "$2"; done
  cp "$2/usr/lib/os-release" "$root/etc"
  mv "$2"/usr/lib/jvm/java-25-*/jmods "$2"
  rm "$2"/*.deb
}

need_debian() { cached "debian-$1" fetch_debian "$1"; }

# fetch_emulator DIR: that release's qemu-user is linked statically, so it runs on any build machine.
fetch_emulator() {
  debian_download "$(go_arch)" "$1" qemu-user
  dpkg-deb -x "$1"/*.deb "$1"
  rm "$1"/*.deb
}

macos_modules_url() { if [[ $1 == darwin-amd64 ]]; then temurin_url mac x64 jmods; else temurin_url mac aarch64 jmods; fi; }

# fetch_macos_modules PLATFORM DIR
fetch_macos_modules() {
  local url
  url=$(macos_modules_url "$1")
  unpack_download "$url" sha256 "$url.sha256.txt" "$2"
}

# Whether this machine has, or can reach, that platform's JDK modules.
can_link_runtime() {
  case $1 in
    "linux-$(go_arch)") ;;
    linux-*) [[ -n $(debian_mirror) ]] ;;
    *) [[ -e $FLUSHPOINT_CACHE/jmods-$1/.complete ]] || macos_modules_url "$1" >/dev/null 2>&1 ;;
  esac
}

# link_runtime PLATFORM DIR
link_runtime() {
  local modules=()
  need_jdk
  case $1 in
    "linux-$(go_arch)") ;;
    linux-*)
      need_debian "${1#linux-}"
      modules=(--module-path "$FLUSHPOINT_CACHE/debian-${1#linux-}/jmods")
      ;;
    *)
      cached "jmods-$1" fetch_macos_modules "$1"
      modules=(--module-path "$(dirname "$(find "$FLUSHPOINT_CACHE/jmods-$1" -name java.base.jmod)")")
      ;;
  esac
  "$JAVA_HOME/bin/jlink" "${modules[@]}" --add-modules "$JAVA_MODULES" --no-header-files --no-man-pages --output "$2" >/dev/null
  # Libraries need java.desktop only for java.beans. Its native half would bring in X11 and sound.
  rm -f "$2"/lib/lib{awt*,fontmanager,freetype,javajpeg,jawt,jsound,lcms,mlib_image,splashscreen}.{so,dylib}
}
