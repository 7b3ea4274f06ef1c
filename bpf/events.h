/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
#pragma once

/* All that user/ shares with bpf/. Ids are those of uprof's own pid namespace. */

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif

#include "branch_steps.h"
#include "bytecode.h"
#include "counter_events.h"

#define TASK_NAME_BYTES 16

/* The kernel keeps no more uretprobes pending for one thread. */
#define MAX_PENDING_RETURNS 64
#define MAX_SITE_FRAMES 131072
#define MAX_PROCESSES 16384
#define MAX_INDIRECT_JUMPS 65536
#define MAX_FUNCTIONS (1 << 20)
#define MAX_STORED_OPERATIONS 65536

/* Probes */

enum exit_kind {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_TAIL_JUMP,
	EXIT_TAIL_JUMP_TO_PROBED,
	EXIT_INDIRECT_JUMP,
	EXIT_LOOP_BACK,
	EXIT_TAIL_JUMP_TO_ITSELF, /* through a pointer, which makes it a new call */
	EXIT_EARLY_RETURN,	  /* a `ret` is sure to follow */
};

/* A cookie tells a program all about its probe, so that the hot path needs no look-up. */
union uretprobe_cookie {
	__u64 bits;
	struct {
		__u64 function : 20;
		/* 0 if it is safe whatever is loaded; else which round of evidence allowed it. */
		__u64 evidence_round : 12;
		/* Perf events run return programs for every process; this picks out one's latest.
		 */
		__u64 link_tag : 32;
	};
};

union site_cookie {
	__u64 bits;
	struct {
		__u64 function : 20;
		__u64 is_entry : 1;
		__u64 on_goroutine : 1;
		__u64 shares_code : 1; /* it can run into another function without a jump site */
		__u64 exit_kind : 3;
		__u64 entry_condition : 5; /* these two as in arch/branch.h */
		__u64 exit_condition : 5;
		__u64 stack_words : 14; /* pushed between the function's start and its entry site */
		__u64 ordinal : 14;	/* makes the cookie a key of the sites' tables */
	};
};

_Static_assert(sizeof(union uretprobe_cookie) == 8, "a cookie is 64 bits");
_Static_assert(sizeof(union site_cookie) == 8, "a cookie is 64 bits");

#define SITE_FIELD_LIMIT (1 << 14)

#define CONDITION_ALWAYS 16
#define REGISTER_NONE 16
#define REGISTER_OWN_ADDRESS 17

struct indirect_jump {
	__u64 address;	  /* all addresses here are the file's own */
	__u64 body[2][2]; /* start and end of the main part, then of the cold part */
	__s64 displacement;
	__u32 file : 31;
	__u32 may_loop : 1; /* its table of labels has the entry */
	__u8 base;
	__u8 index;
	__u8 scale;
	__u8 load;
};

/* Key of the set of probed functions that an indirect jump can be seen to reach. */
struct code_address {
	__u64 file;
	__u64 address;
};

/* Calls */

/* The trap at which a call under exit sites left, which sets what probing it cost. */
enum exit_trap {
	TRAP_UNKNOWN,
	TRAP_STEPPED,
	TRAP_EMULATED,
	TRAP_OF_ENTRY, /* one instruction was both */
	EXIT_TRAP_COUNT,
};

/* A call's flags hold its exit_trap from this bit. */
#define CALL_TRAP_SHIFT 4

enum call_flag {
	CALL_END_IS_UPPER_BOUND = 1 << 0,
	CALL_ENDED_AT_TAIL_JUMP = 1 << 1,
	CALL_PAIRING_UNCERTAIN = 1 << 2,
	CALL_CPU_UNKNOWN = 1 << 3,
	CALL_IN_ITERATION = 1 << 13,
	CALL_STRING_IS_CUT = 1 << 14,
	CALL_RAISED = 1 << 15,
};

enum record_kind {
	RECORD_CALL,
	RECORD_SAMPLED_CALL,
	RECORD_MARK, /* `function` is the mark's number */
	RECORD_STRING,
	RECORD_THREAD_NAME,
	RECORD_BRANCH, /* these two are in branch_events.h */
	RECORD_RETURN,
};

/* What every record in the per-CPU ring buffers starts with. */
struct record_head {
	__u64 end_ns;
	__u32 pid;
	__u32 tid;
	union {
		__u32 function;
		__u32 position; /* of a string, among the values of its thread's next record */
	};
	union {
		__u32 depth;
		__u32 text_bytes;
	};
	__u32 iteration; /* its low bits, if CALL_IN_ITERATION */
	__u16 flags;
	__u16 kind;
};

struct call_record {
	struct record_head head;
	__u64 start_ns;
	__u64 start_cpu_ns;
	__u64 end_cpu_ns;
	__u64 runqueue_ns;
	__u64 blocked_ns;
	union {
		__u64 return_value;
		__u64 marks_missed; /* of a mark: how many of its kind may have been, so far */
	};
};

_Static_assert(sizeof(struct call_record) == 80, "both sides must agree on the layout");

#define MAX_RECORD_VALUES (MAX_KEY_PARTS + MAX_COLUMNS)

/* A sampled call or a mark. It is cut short after its last value. */
struct sampled_record {
	struct call_record call;
	__u16 unread;  /* these two have a bit for each value */
	__u16 strings; /* sent just ahead, if there was room */
	__u32 value_count;
	__u64 values[MAX_RECORD_VALUES];
};

/* Cut short after its text. The spare bytes let a longer string be told from one that just fits. */
struct string_record {
	struct record_head head;
	char text[MAX_STRING_BYTES + 8];
};

struct name_record {
	struct record_head head;
	char name[TASK_NAME_BYTES];
};

/* Where a function's operations are: those for its entry, then those for its return. */
struct function_program {
	__u32 first;
	__u16 entry_count;
	__u16 return_count;
	__u16 column_count;
	__u16 misses_mark_if; /* the flags of a call that ended without its return's marks */
	__u16 mark_guard;     /* 0, or 1 + the slot that says whether they were due */
	__u8 is_step;
	__u8 is_cycle;
};

struct call_counts {
	__u64 entered;
	__u64 filtered;
};

/* A thread's clocks at one instant. None runs backwards, and none faster than the first. */
struct clocks {
	__u64 wall_ns;
	__u64 cpu_ns;
	__u64 runqueue_ns;
	__u64 blocked_ns;
};

/* A samples_id is the entering thread, a serial number, five spare bits, and the place. */
#define ID_PLACE_MASK 15
#define ID_SLOT_SHIFT 4
#define ID_SERIAL_SHIFT 9
#define ID_TID_SHIFT 42

struct open_call {
	struct clocks start;
	__u32 function;
	__u32 depth : 30;
	/* The rest stay 0 unless something is sampled. */
	__u32 is_filtered : 1; /* these two as of its entry, for the user side */
	__u32 is_mark_due : 1;
	__u64 iteration; /* its number + 1, or 0; see also ITERATION_STEP_SHIFT */
	__u64 samples_id;
};

/* A call under a uretprobe. `slot` is the address of its return address. */
struct pending_return {
	struct open_call call;
	__u64 slot;
};

struct frame_link {
	__u64 slot; /* a goroutine's stack moves, so there it is an offset from the stack's top */
	/* 0, unless the slot alone tells too little: stacks are copied, or it is set aside. */
	__u64 registers;
};

/*
 * Where a call under exit sites is kept. Tail calls share a slot: the newest has level 0, and the
 * others count up from 1, the oldest.
 */
struct frame_key {
	__u32 pid;
	__u32 level;
	__u64 goroutine;
	struct frame_link at;
};

/* A key with this slot holds only its goroutine's iteration and, as `parent`, innermost frame. */
#define SLOT_OF_GOROUTINE_HEAD 0
/* Of `stack.hi` in Go's `g`. */
#define GOROUTINE_STACK_TOP_OFFSET 8

enum frame_state {
	FRAME_RUNNING,
	FRAME_LOOPING,	 /* on its way back to its own entry site */
	FRAME_JUMPED,	 /* on its way to a probed tail callee */
	FRAME_CONTINUED, /* it ends when that callee does */
};

#define KEEPER_IS_ENDING 0

struct site_frame {
	struct open_call call;
	struct frame_link parent;
	__u64 return_address;
	__u32 registers; /* a hash of the callee-saved ones, which are the same at every exit */
	__u32 tid;
	__u32 keeper; /* the thread that was last in its slot, or KEEPER_IS_ENDING */
	__u16 levels_below;
	__u8 state;
	__u8 jumped_to_itself : 1;
	__u8 exit_trap : 2;
	__u8 is_ignored : 1; /* entered in a pause, and kept so that no other call takes its exit */
	__u8 uncertain : 1;
	__u8 displaced_another : 1;
	__u8 shares_code : 1;
};

/* What the task iterator writes for each thread. */
struct thread_snapshot {
	__u64 stack_pointer; /* these two as of its last entry to the kernel */
	__u64 instruction_pointer;
	__u64 trampoline;
	__u64 signal_stack;
	__u64 signal_stack_bytes;
	__u64 relinked_ns;
	__u32 pid;
	__u32 tid;
	__u32 pending_count; /* this many `struct pending_return` follow */
	__u32 unused;
	char name[TASK_NAME_BYTES];
};

/* Each before LOSS_RETURN_WITHOUT_ENTRY is one call that was entered and will have no row. */
enum loss_cause {
	LOSS_BUFFER_FULL,
	LOSS_NESTED_TOO_DEEP,
	LOSS_TOO_MANY_OPEN,
	LOSS_NO_THREAD_STATE,
	LOSS_CODE_UNJUDGED,
	LOSS_UNSAFE_THREAD,
	LOSS_PROBES_CHANGED,
	LOSS_CUT_BY_BUDGET,
	LOSS_RETURN_WITHOUT_ENTRY,
	LOSS_PROCESS_EVENT,
	LOSS_FILTER_UNREAD,
	LOSS_FILTERED_AT_TAIL_JUMP,
	LOSS_MARK,
	LOSS_MARK_WITHOUT_RETURN,
	LOSS_TRACEPOINT_HIT,
	LOSS_CAUSES,
};

/* Processes */

enum stack_mode {
	STACK_MODE_PLAIN,
	STACK_MODE_SWITCHED,
	STACK_MODE_COPIED,
};

/* One for each traced process. After its creation only the kernel side writes it. */
struct process_state {
	__u64 code_changed_ns;
	__u32 may_hold; /* uprof is its parent, so stopping it briefly is seen by nobody */
	__u32 unloading;
};

/* Only the user side writes this. */
struct process_verdict {
	__u64 judged_ns;   /* code that came before this is known not to harm uretprobes */
	__u64 relinked_ns; /* a call that began before this may have returned unseen */
	__u32 anchor_tid;  /* the thread that its perf events hang on */
	__u32 link_tag;	   /* in the cookies of those events; an exec can reuse the tid */
};

enum process_event_kind {
	PROCESS_FORKED,
	PROCESS_EXECED,
	PROCESS_LOADED_CODE,
	PROCESS_LOST_ANCHOR, /* the main thread, or the one that its perf events hang on, exited */
	PROCESS_EXITED,
};

enum process_event_flag {
	PROCESS_IS_HELD = 1 << 0,	 /* stopped until uprof sends SIGCONT */
	PROCESS_SHARES_MEMORY = 1 << 1,	 /* with its parent, as after vfork */
	PROCESS_CHANGED_LEADER = 1 << 2, /* the exec came from another thread than the main one */
};

struct process_event {
	__u64 time_ns;
	__u32 kind;
	__u32 flags;
	__u32 pid;
	__u32 other_id; /* the parent of a fork, or the thread that exited */
};

/* Shared memory, which both sides read and write while the programs run. */
struct controls {
	__u32 armed;
	__u32 stack_mode;
	__u32 revoked_rounds; /* of evidence; they count from 1 */
	__u32 ignored_pid;
	__u64 epoch;		      /* moves whenever a process's state or verdict does */
	__s64 scheduler_clock_lag_ns; /* CLOCK_MONOTONIC less the scheduler's clock */
	__u64 pid_namespace;
	__u32 pid_level;
	__u32 unused[5]; /* keeps the counters off the cache line that every hit reads */
	__u64 losses[LOSS_CAUSES];
	__s64 measured_lag_ns;
	__u64 iterations;
};

/* Calls lost for these causes may have made no mark. The user side knows of the budget's pauses. */
static inline __u64 function_marks_missed(const volatile struct controls *controls)
{
	__u64 missed = controls->losses[LOSS_MARK] + controls->losses[LOSS_MARK_WITHOUT_RETURN];

	for (int cause = LOSS_BUFFER_FULL + 1; cause <= LOSS_PROBES_CHANGED; cause++)
		missed += controls->losses[cause];
	return missed;
}
