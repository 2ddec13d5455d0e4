// The Makefile reads the version from here too.
#ifndef FDK_BASE_VERSION_H
#define FDK_BASE_VERSION_H

#define FDK_VERSION_TEXT "1.1.0"

#endif
