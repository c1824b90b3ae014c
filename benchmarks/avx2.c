// Preloaded, this makes a process see a CPU without AVX-512 or VNNI. ONNX Runtime has no setting for that.
// Linux turns each CPUID instruction into a signal, and the handler answers it without those features.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define CPUID_OPCODE 0xa20f
#define FEATURES_LEAF 7
#define AVX512_EBX 0xdc230000u
#define AVX512_ECX 0x00005842u
#define AVX512_AND_AMX_EDX 0x03c0010cu

static void answer(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (*(unsigned short *)registers[REG_RIP] != CPUID_OPCODE) {  // a real fault, which then ends the process
    signal(number, SIG_DFL);
    return;
  }
  unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
  syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
  if (leaf == FEATURES_LEAF && subleaf == 0) b &= ~AVX512_EBX, c &= ~AVX512_ECX, d &= ~AVX512_AND_AMX_EDX;
  if (leaf == FEATURES_LEAF && subleaf == 1) a = d = 0;  // AVX-VNNI, bfloat16 and AVX10
  registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void start(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
  if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) {
    fputs("The AVX2 rows need a CPU with the flag cpuid_fault. Leave them out with --only.\n", stderr);
    _exit(1);
  }
}
