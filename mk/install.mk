# Installing, and the Debian package.

PREFIX ?= /usr/local
SHARE = $(DESTDIR)$(PREFIX)/share
PACKAGE = $(BUILD)/package

install: $(BUILD)/snug
	install -D -m 755 $(BUILD)/snug "$(DESTDIR)$(PREFIX)/bin/snug"
	install -D -m 644 docs/snug.1 "$(SHARE)/man/man1/snug.1"
	install -D -m 644 packaging/snug.bash "$(SHARE)/bash-completion/completions/snug"
	install -D -m 644 docs/snug.schema.json "$(SHARE)/snug/snug.schema.json"
	install -D -m 644 -t "$(SHARE)/doc/snug" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(SHARE)/doc/snug/docs" docs/*.md

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/snug" "$(SHARE)/man/man1/snug.1" \
		"$(SHARE)/bash-completion/completions/snug"
	rm -rf "$(SHARE)/snug" "$(SHARE)/doc/snug"

deb: $(BUILD)/snug
	@rm -rf $(PACKAGE)
	@$(MAKE) --silent install DESTDIR=$(PACKAGE)/root PREFIX=/usr
	@packaging/deb.sh $(VERSION) $(PACKAGE) $(BUILD)

.PHONY: install uninstall deb
