hello: hello.c

install: hello
	install hello /usr/local/bin/hello
