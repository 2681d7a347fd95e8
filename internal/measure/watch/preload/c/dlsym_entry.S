// dlsym's answer depends on who calls it, which it reads from the return address. So this asks
// choose_dlsym(handle, name, return address) for a function, and jumps to that. C cannot promise a jump.
	.text
	.balign 16
	.globl dlsym
	.type dlsym, %function
#if defined __x86_64__
dlsym:
	mov (%rsp), %rdx
	push %rdi
	push %rsi
	push %rdx
	call choose_dlsym
	pop %rdx
	pop %rsi
	pop %rdi
	jmp *%rax
#elif defined __aarch64__
dlsym:
	stp x0, x1, [sp, #-32]!
	str x30, [sp, #16]
	mov x2, x30
	bl choose_dlsym
	mov x16, x0
	ldr x30, [sp, #16]
	ldp x0, x1, [sp], #32
	br x16
#elif defined __arm__
	.arm
dlsym:
	push {r0, r1, r4, lr}
	mov r2, lr
	bl choose_dlsym
	mov ip, r0
	pop {r0, r1, r4, lr}
	bx ip
#else
#error "the stand-in knows amd64, arm64 and armv7"
#endif
	.size dlsym, . - dlsym
	.section .note.GNU-stack, "", %progbits
