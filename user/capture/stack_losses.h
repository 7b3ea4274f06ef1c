/* SPDX-License-Identifier: MIT */
#pragma once

/* Why stack samples were lost. Captures and JSON hold these names, so that wording is free. */
#define SAMPLES_BUFFER_FULL "bufferFull"
#define SAMPLES_COPY_TOO_COSTLY "copyTooCostly"
#define SAMPLES_CLOCK_THROTTLED "clockThrottled"
#define SAMPLES_UNWIND_TOO_SLOW "unwindTooSlow"

/* The cause in words, with its remedy; `cause` itself if this uprof does not know it. */
const char *stack_loss_text(const char *cause);
