/* A seed for the fuzzer: the least table of Go 1.20, with one function and one inlined call. */
	.text
text:	.fill 64, 1, 0x90

	.section .gopclntab, "a"
	.balign 8
table:	.long 0xfffffff1
	.byte 0, 0, 1, 8
	.quad 1, 1, 0, names - table, units - table, files - table, values - table, functions - table
names:	.asciz "main.main"
second:	.asciz "main.stir"
units:	.long 0
files:	.asciz "app.go"
values:	.byte 0
depths:	.byte 2, 8, 32, 56, 0
file:	.byte 2, 64, 0
line:	.byte 20, 32, 4, 32, 0
inline:	.byte 0, 32, 2, 32, 0
functions:
	.long 0, record - functions, 64
record:	.long 0, 0, 0, 0, depths - values, file - values, line - values, 3, 0, 9
	.byte 0, 0, 0, 4
	.long 0, 0, inline - values
	.long -1, -1, -1, 0
calls:	.long 0, second - names, 4, 3

	.data
	.balign 8
	.quad table, names
	.fill 20, 8, 0
	.quad text
	.fill 17, 8, 0
	.quad calls
