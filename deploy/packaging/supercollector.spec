# deploy/package has made the tree, and fills in the words between at signs.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio

Name: supercollector
Version: @VERSION@
Release: 1
Summary: @SUMMARY@
License: Apache-2.0
Packager: @MAINTAINER@
Requires(post): systemd

%description
A leaf beside each pool keeps and counts its ads. A supercollector adds up the
pools, keeps their history, and serves a page and Prometheus metrics.

%install
cp -a %{tree}/. %{buildroot}

%post
systemd-sysusers /usr/lib/sysusers.d/supercollector.conf
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
fi

%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
  systemctl stop supercollector.service 'supercollector-leaf@*.service' || :
  systemctl --no-reload disable supercollector.service supercollector-leaf@.service || :
fi

%postun
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || :
  if [ "$1" -ge 1 ]; then
    systemctl try-restart supercollector.service 'supercollector-leaf@*.service' || :
  fi
fi

%files
/usr/bin/supercollector
/usr/lib/systemd/system/*.service
/usr/lib/sysusers.d/supercollector.conf
/usr/share/bash-completion/completions/supercollector
/usr/share/fish/vendor_completions.d/supercollector.fish
/usr/share/zsh/site-functions/_supercollector
%doc /usr/share/man/man1/*
%doc /usr/share/doc/supercollector
%dir /etc/supercollector
%config(noreplace) /etc/supercollector/*.toml
