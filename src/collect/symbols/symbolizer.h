/*
 * A child process for what can block or be hostile: other processes' maps, command lines and ELF
 * files. It is this program again, under another name, with a socket for standard input.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SYMBOLIZER_NAME "sampletop-helper"
#define QUERY_MAX 128

struct user_address {
	uint64_t address;
	int pid;
};

struct symbol_query {
	int pid; /* whose command line is wanted, or -1 */
	int count;
	bool plain; /* open no ELF file */
	struct user_address addresses[QUERY_MAX];
};

struct place {
	char name[128], file[64];
};

struct symbol_reply {
	char cmdline[1024];
	int threads;
	struct place places[QUERY_MAX];
};

int symbolizer_main(void);
