/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The protocol of kmod/ring.c and daemon/capture/module_ring.c, under their names. A step is one load or store that
 * another context can see. Steps are never reordered here, so this shows that the order of the source is right, and not
 * that its barriers keep it. The reader is honest, and wake-ups are left out. Variables are zeroed after their last
 * use, which makes for fewer states.
 */

/* By pid: a task writes two records of two words, an interrupt two of one word, and an NMI one of one word. */
#define CONTEXTS 3
#define RECORDS  (_pid < 2 -> 2 : 1)
#define SIZE     (_pid == 0 -> 2 : 1)
#define PRODUCED 5
#define WORDS    4 /* in the ring */

/* struct ring, and the control page */
byte ring_head, writers, published, ring_tail;
byte control_head, control_tail;

/* Each word says which record it is of. Records are numbered as they are reserved. */
typedef word { byte serial; byte size };
word data[WORDS];

byte busy; /* a bit for each context that is in the midst of a sample */
byte reserved, kept, lost, finished;

inline make_room()
{
	floor = ring_tail;
	tail = control_tail;
	atomic { assert(tail >= floor && tail <= published); floor = 0 };
	atomic { ring_tail = tail; fits = head + SIZE - tail <= WORDS; tail = 0 }
}

inline ring_commit()
{
	if
	:: atomic { writers > 1 -> head = 0 };
		writers--
	:: atomic { writers <= 1 -> head = 0 };
		do
		:: head = ring_head;
			published = head;
			atomic { assert(head >= control_head); control_head = head };
			writers = 0;
			if
			:: atomic { ring_head == head -> head = 0; break }
			:: atomic { ring_head != head -> head = 0 };
				writers++
			fi
		od
	fi
}

/* has_room() subtracts without a sign. */
#define HAS_ROOM (head + SIZE >= ring_tail && head + SIZE - ring_tail <= WORDS)

inline ring_reserve()
{
	writers++;
	do
	:: head = ring_head;
		if
		:: atomic { HAS_ROOM -> fits = true }
		:: !HAS_ROOM -> make_room()
		fi;
		if
		:: !fits -> ring_commit(); break /* for those who interrupted us */
		:: atomic { fits && ring_head == head -> ring_head = head + SIZE; reserved++; serial = reserved; break }
		:: atomic { fits && ring_head != head -> head = 0; fits = false }
		fi
	od
}

inline write_word(i)
{
	data[(head + i) % WORDS].serial = serial;
	data[(head + i) % WORDS].size = SIZE
}

/* They share a CPU, so none takes a step while a higher one is busy. */
active [CONTEXTS] proctype writer() provided (busy >> (_pid + 1) == 0)
{
	byte taken, serial, head, floor, tail;
	bool fits;

end:	do
	:: atomic { taken < RECORDS -> taken++; busy = busy | 1 << _pid };
		ring_reserve();
		if
		:: atomic { fits -> write_word(0) };
			atomic { write_word(SIZE - 1); serial = 0 };
			ring_commit();
			atomic { kept++; finished++; fits = false; busy = busy & ~(1 << _pid) }
		:: atomic { !fits -> lost++; finished++; busy = busy & ~(1 << _pid) }
		fi
	od
}

/* What has been read is wiped, so that it cannot pass for a record again. */
inline read_word(i)
{
	assert(data[(tail + i) % WORDS].serial == delivered + 1);
	data[(tail + i) % WORDS].serial = 0;
	data[(tail + i) % WORDS].size = 0
}

/* On any CPU. Its last drain begins when all writers are through. */
active proctype reader()
{
	byte head, tail, size, delivered;
	bool is_last;

	do
	:: atomic {
			is_last = finished == PRODUCED;
			head = control_head;
			assert(head >= tail && head - tail <= WORDS)
		};
		do
		:: atomic { tail < head -> size = data[tail % WORDS].size; assert(size <= head - tail); read_word(0) };
			atomic {
				if
				:: size == 2 -> read_word(1)
				:: else
				fi;
				tail = tail + size; delivered++; size = 0
			}
		/* A drain may leave records that are later than its limit. */
		:: atomic { !is_last -> control_tail = tail; head = 0; break }
		:: is_last && tail == head -> goto done
		od
	od;
done:	assert(delivered == kept && kept + lost == PRODUCED && writers == 0)
}
