robot: robot.c nvtx.h
	$(CC) -std=gnu11 -O2 -Wall -Wextra -pthread -o $@ robot.c -ldl
