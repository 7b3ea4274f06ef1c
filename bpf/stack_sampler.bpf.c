// SPDX-License-Identifier: MIT OR GPL-2.0-only

/* Runs at each tick of every CPU's sampling clock, and copies the stack of a traced thread. */

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "events.h"
#include "pids.h"
#include "rings.h"
#include "stack_events.h"

/* Copying may take one part in this many of a CPU's time, beyond a burst. */
#define TIME_SHARES 4
#define BURST_NS 20000000
#define RED_ZONE_BYTES 128
#define BREAKPOINT 0xcc
#define USER_MODE 3
/* No thread's stack is this large, so a mark that is further above is on another. */
#define MAX_STACK_BYTES (64 << 20)
/* Chains mostly end in a small number, and reading there would cost a fault in the kernel. */
#define LOWEST_STACK_ADDRESS (64 << 10)

/* The kernel puts a signal's frame just under the saved vector registers, which it aligns. */
#define VECTOR_STATE_ALIGNMENT 64
#define MAX_VECTOR_STATE_BYTES (16 << 10)
#define SIGNAL_STATE_POINTER_BELOW 224
#define SIGNAL_STACK_POINTER_BELOW 288

char LICENSE[] SEC("license") = "Dual MIT/GPL";

const volatile __u64 program_inode; /* of --binary; 0 to go by `processes` */
const volatile bool copies_stack;
const volatile __u64 wakeup_bytes;
const volatile __s64 time_namespace_offset_ns;
const volatile __u64 pid_namespace;
const volatile __u32 pid_level;

struct stack_losses losses;

/* The tracer's. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct process_state);
} processes SEC(".maps");

/* For each CPU, when the time that it has spent on samples will have been earned. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} earned_ns SEC(".maps");

enum copy_result {
	COPY_DONE,
	COPY_CUT_SHORT,
	COPY_NO_ROOM,
};

static __always_inline __u64 read_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* From `address` to the end of its page, or to `top`. */
__noinline int copy_page(__u64 time_ns, __u64 address, __u64 top)
{
	__u64 end = (address | (STACK_PAGE_BYTES - 1)) + 1;
	__u64 bytes = (end < top ? end : top) - address;
	struct stack_page *page;
	void *ring = this_ring();

	/* Or the compiler checks one copy of it and passes another. */
	asm volatile("" : "+r"(bytes));
	if (!ring || bytes > STACK_PAGE_BYTES)
		return COPY_CUT_SHORT;
	page = bpf_ringbuf_reserve(ring, sizeof(*page), 0);
	if (!page)
		return COPY_NO_ROOM;
	page->record = (struct stack_record){ time_ns, STACK_RECORD_PAGE, bytes };
	page->address = address;
	if (bpf_probe_read_user(page->bytes, bytes, (void *)address))
		page->record.count = 0;
	bytes = page->record.count;
	bpf_ringbuf_submit(page, BPF_RB_NO_WAKEUP);
	return bytes ? COPY_DONE : COPY_CUT_SHORT;
}

/* `top` is 0 if unknown. A page that was never touched cannot be read, and holds no frame. */
__noinline int copy_stack(__u64 time_ns, __u64 stack_pointer, __u64 top, __u32 most_pages)
{
	/* An epilogue's unwind rules point at registers that it has just popped. */
	__u64 address = stack_pointer - RED_ZONE_BYTES;

	for (__u32 i = 0; i < MAX_STACK_PAGES && i < most_pages; i++) {
		int result = copy_page(time_ns, address, top ?: ~0ULL);

		if (result == COPY_NO_ROOM || (result && !top && address > stack_pointer))
			return result;
		address = (address | (STACK_PAGE_BYTES - 1)) + 1;
		if (top && address >= top)
			return COPY_DONE;
	}
	return COPY_CUT_SHORT;
}

/* A function of its own, so that the verifier need not follow its branches at each turn. */
__noinline int note_if_far(__u64 frame_pointer, __u64 stack_pointer, __u64 *far)
{
	if (far && !*far &&
	    frame_pointer - stack_pointer >= (MAX_BLIND_STACK_PAGES - 1) * STACK_PAGE_BYTES)
		*far = frame_pointer;
	return 0;
}

/* Leaves in `*far` the first frame that is well away from the stack pointer. */
__noinline int copy_chain(__u64 time_ns, __u64 frame_pointer, __u64 stack_pointer, __u64 *far)
{
	struct stack_chain *chain;
	void *ring = this_ring();
	__u32 count;

	if (!ring || !far || frame_pointer < LOWEST_STACK_ADDRESS ||
	    !read_word(frame_pointer + sizeof(__u64)))
		return COPY_DONE;
	chain = bpf_ringbuf_reserve(ring, sizeof(*chain), 0);
	if (!chain)
		return COPY_NO_ROOM;
	for (count = 0; count < MAX_CHAIN_LINKS; count++) {
		struct chain_link *link = &chain->links[count];

		if (frame_pointer < LOWEST_STACK_ADDRESS ||
		    bpf_probe_read_user(link, sizeof(*link), (void *)frame_pointer))
			break;
		note_if_far(frame_pointer, stack_pointer, far);
		frame_pointer = link->next;
	}
	chain->record = (struct stack_record){ time_ns, STACK_RECORD_CHAIN, count };
	bpf_ringbuf_submit(chain, BPF_RB_NO_WAKEUP);
	return COPY_DONE;
}

/* Leaves in `*found` the stack pointer that the first handler on a signal stack interrupted. */
__noinline int find_interrupted_stack(__u64 signal_stack_top, __u64 *found)
{
	__u64 state = signal_stack_top & -VECTOR_STATE_ALIGNMENT;

	if (!found)
		return 0;
	for (int i = 0; i < MAX_VECTOR_STATE_BYTES / VECTOR_STATE_ALIGNMENT; i++) {
		state -= VECTOR_STATE_ALIGNMENT;
		if (read_word(state - SIGNAL_STATE_POINTER_BELOW) == state) {
			*found = read_word(state - SIGNAL_STACK_POINTER_BELOW);
			break;
		}
	}
	return 0;
}

/* The C libraries put a thread's control block just above its stack. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 stack_pointer)
{
	__u64 first = BPF_CORE_READ(task, mm, start_stack) + sizeof(__u64);
	__u64 control_block = task->thread.fsbase;

	if (first - stack_pointer < MAX_STACK_BYTES)
		return first;
	return control_block - stack_pointer < MAX_STACK_BYTES ? control_block : 0;
}

static __always_inline int copy_stacks(struct task_struct *task, __u64 time_ns, __u64 stack_pointer)
{
	__u64 top;

	if (stack_pointer - task->sas_ss_sp < task->sas_ss_size) {
		top = task->sas_ss_sp + task->sas_ss_size;
		if (copy_stack(time_ns, stack_pointer, top, MAX_SIGNAL_STACK_PAGES) == COPY_NO_ROOM)
			return COPY_NO_ROOM;
		stack_pointer = 0;
		find_interrupted_stack(top, &stack_pointer);
		if (!stack_pointer)
			return COPY_CUT_SHORT;
	}
	top = stack_top(task, stack_pointer);
	return copy_stack(time_ns, stack_pointer, top,
			  top ? MAX_STACK_PAGES : MAX_BLIND_STACK_PAGES);
}

/* Frame pointers lead where pages do not: past the limit, and from Go's system stack back. */
static __always_inline bool copy_memory(struct task_struct *task, __u64 time_ns,
					const struct pt_regs *user)
{
	__u64 far = 0;

	if (copies_stack && copy_stacks(task, time_ns, user->sp) == COPY_NO_ROOM)
		return false;
	/* Code without frame pointers keeps other things in the register. */
	if (copies_stack && user->bp - user->sp >= MAX_STACK_PAGES * STACK_PAGE_BYTES)
		return true;
	if (copy_chain(time_ns, user->bp, user->sp, &far) == COPY_NO_ROOM)
		return false;
	return !copies_stack || !far ||
	       copy_stack(time_ns, far - FAR_FRAME_BYTES, 0, MAX_FAR_STACK_PAGES) != COPY_NO_ROOM;
}

static __always_inline void copy_registers(struct stack_head *head, const struct pt_regs *user)
{
	__u64 *to = head->registers;

	*to++ = user->ax, *to++ = user->dx, *to++ = user->cx, *to++ = user->bx;
	*to++ = user->si, *to++ = user->di, *to++ = user->bp, *to++ = user->sp;
	*to++ = user->r8, *to++ = user->r9, *to++ = user->r10, *to++ = user->r11;
	*to++ = user->r12, *to++ = user->r13, *to++ = user->r14, *to++ = user->r15;
	*to = user->ip;
}

static __always_inline void copy_code(struct stack_head *head, const struct pt_regs *user)
{
	__u64 in_page = STACK_PAGE_BYTES - (user->ip & (STACK_PAGE_BYTES - 1));
	__u8 before = 0;

	asm volatile("" : "+r"(in_page));
	head->code_bytes = 0;
	if (!bpf_probe_read_user(head->code, sizeof(head->code), (void *)user->ip))
		head->code_bytes = sizeof(head->code);
	else if (in_page < sizeof(head->code) &&
		 !bpf_probe_read_user(head->code, in_page, (void *)user->ip))
		head->code_bytes = in_page;
	if (head->in_kernel && (long)user->orig_ax == -1)
		bpf_probe_read_user(&before, sizeof(before), (void *)(user->ip - 1));
	head->follows_breakpoint = before == BREAKPOINT;
}

static __always_inline void copy_uprobe_state(struct stack_head *head, struct task_struct *task)
{
	struct uprobe_task *state = BPF_CORE_READ(task, utask);
	struct return_instance *pending;
	__u32 count;

	head->trampoline = head->stepped_address = head->stepped_copy = 0;
	if (!state)
		return;
	head->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
	head->stepped_address = BPF_CORE_READ(state, vaddr);
	head->stepped_copy = BPF_CORE_READ(state, xol_vaddr);
	pending = BPF_CORE_READ(state, return_instances);
	for (count = 0; count < MAX_REPLACED_RETURNS && pending; count++) {
		head->replaced[count].slot = BPF_CORE_READ(pending, stack);
		head->replaced[count].address = BPF_CORE_READ(pending, orig_ret_vaddr);
		pending = BPF_CORE_READ(pending, next);
	}
	head->record.count = count;
}

static __always_inline bool take_sample(struct task_struct *task, __u32 pid, __u64 time_ns,
					bool in_kernel)
{
	struct stack_head *head;
	struct pt_regs user;
	void *ring = this_ring();

	bpf_probe_read_kernel(&user, sizeof(user), (void *)bpf_task_pt_regs(task));
	if (!ring || !copy_memory(task, time_ns, &user))
		return false;
	head = bpf_ringbuf_reserve(ring, sizeof(*head), 0);
	if (!head)
		return false;
	head->record = (struct stack_record){ time_ns, STACK_RECORD_HEAD, 0 };
	head->pid = pid;
	head->tid = id_in_namespace(task, pid_level, pid_namespace);
	head->first_stack_pointer = BPF_CORE_READ(task, mm, start_stack);
	head->in_kernel = in_kernel;
	bpf_get_current_comm(head->thread_name, sizeof(head->thread_name));
	copy_registers(head, &user);
	copy_code(head, &user);
	copy_uprobe_state(head, task);
	bpf_ringbuf_submit(head, bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > wakeup_bytes
					 ? BPF_RB_FORCE_WAKEUP
					 : BPF_RB_NO_WAKEUP);
	return true;
}

static __always_inline bool is_sampled(struct task_struct *task, __u32 pid)
{
	if (program_inode)
		return pid && BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino) == program_inode;
	return bpf_map_lookup_elem(&processes, &pid);
}

/* The context begins with the interrupted registers. Returning 0 keeps perf from sampling too. */
SEC("perf_event")
int on_tick(struct pt_regs *interrupted)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 pid = id_in_namespace(BPF_CORE_READ(task, group_leader), pid_level, pid_namespace);
	__u32 cpu = bpf_get_smp_processor_id();
	__u64 *earned = bpf_map_lookup_elem(&earned_ns, &cpu);
	__u64 began_ns;

	/* A thread loses its id a moment before it leaves the CPU for good. */
	if (!earned || !is_sampled(task, pid) || !task->thread_pid)
		return 0;
	began_ns = bpf_ktime_get_ns();
	if (began_ns + BURST_NS < *earned) {
		__sync_fetch_and_add(&losses.too_costly, 1);
		return 0;
	}
	if (!take_sample(task, pid, began_ns + time_namespace_offset_ns,
			 (interrupted->cs & USER_MODE) != USER_MODE))
		__sync_fetch_and_add(&losses.buffer_full, 1);
	*earned = (*earned > began_ns ? *earned : began_ns) +
		  TIME_SHARES * (bpf_ktime_get_ns() - began_ns);
	return 0;
}
