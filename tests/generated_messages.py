"""Random kernels that communicate, for the driver of tests/mpi. Buffers, results and work overlap in every way."""

HEAD = """#include "kernels.h"

static inline double dot(int n, const double *a, const double *b, MPI_Comm comm)
{
    double s = 0, t;
    for (int i = 0; i < n; i++) s += a[i] * b[i];
    MPI_Allreduce(&s, &t, 1, MPI_DOUBLE, MPI_SUM, comm);
    return t;
}

static inline void top(double *value, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_MAX, comm);
}

static inline void shift(double *from, double *to, int count, int left, int right, MPI_Comm comm)
{
    MPI_Sendrecv(from, count, MPI_DOUBLE, left, 0, to, count, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
}
"""
SCALARS = "abcd"


def collectives(random):
    def scalar():
        return random.choice(SCALARS)

    def array():
        return random.choice(["x", "y", "(x + 1)"])

    def result():
        return random.choice([*SCALARS, *SCALARS, "g[0]", "g[1]", "out[8]", "out[9]", "p[0]"])

    def call():
        sent, got, how = *random.sample(SCALARS, 2), random.choice(["MPI_SUM", "MPI_SUM", "MPI_MAX"])
        got = random.choice([got, got, "g[0]", "out[8]", "p[0]"])
        return random.choice(
            [
                f"MPI_Allreduce(&{sent}, &{got}, 1, MPI_DOUBLE, {how}, comm);",
                f"MPI_Allreduce(&{sent}, &{got}, 1, MPI_DOUBLE, {how}, comm);",
                f"MPI_Allreduce(MPI_IN_PLACE, &{result()}, 1, MPI_DOUBLE, {how}, comm);",
                f"MPI_Allreduce(MPI_IN_PLACE, g, 2, MPI_DOUBLE, {how}, comm);",
                f"{result()} = dot(n, {array()}, {array()}, comm);",
                f"{result()} = dot(n, {array()}, y, comm) - dot(n, x, {array()}, comm);",
                f"top(&{result()}, comm);",
                f"if (dot(n, x, {array()}, comm) > 0) {result()} = 5;",
                f"MPI_Reduce(&{sent}, &{got}, 1, MPI_DOUBLE, {how}, 0, comm);",
                f"MPI_Bcast(&{result()}, 1, MPI_DOUBLE, size - 1, comm);",
            ]
        )

    def local():
        return random.choice(
            [
                f"for (int i = 0; i < n; i++) {scalar()} += {array()}[i];",
                f"for (int i = 0; i < n; i++) {scalar()} += {array()}[i];",
                f"for (int i = 0; i < n; i++) {array()}[i] += {scalar()} > 0;",
                f"{result()} = {result()} + 1;",
                f"{scalar()} = {array()}[0];",
            ]
        )

    lines = [call() if random.random() < 0.6 else local() for _ in range(random.randint(4, 8))]
    if random.random() < 0.3:
        stored = random.choice(["out[11 + k]", "p[k]", "g[k % 2]"])
        lines = [f"for (int k = 0; k < 3; k++) {{ {local()} {call()} {stored} = {scalar()}; }}"]
    elif random.random() < 0.2:
        other = [line for each in lines for line in (each, *[local()] * (random.random() < 0.3))]
        lines = ["if (n % 2) {", *lines, "} else {", *other, "}"]
    return lines


def exchange(random):
    """A transfer's two buffers are apart, as MPI demands. Those of different transfers need not be."""
    width, lines = random.choice([1, 4]), []
    for _ in range(random.randint(1, 3)):
        sent, got = random.sample(["0", "1", "2", "n + 3", "n + 4", "n + 5"], 2)
        sent, got = (f"{random.choice('xxy')} + ({row}) * {width}" for row in (sent, got))
        peers = random.choice(["left, right", "right, left", "up, down"])
        to, source = peers.split(", ")
        halves = f"{sent}, {width}, MPI_DOUBLE, {to}, 0, {got}, {width}, MPI_DOUBLE, {source}, 0"
        spellings = [
            f"shift({sent}, {got}, {width}, {peers}, comm);",
            f"MPI_Sendrecv({halves}, comm, MPI_STATUS_IGNORE);",
        ]
        lines.append(random.choice(spellings))
    reads = " + ".join(f"{random.choice('xxxy')}[(i + {random.randint(-1, 1)}) * {width} + j]" for _ in range(2))
    store = random.choice([f"y[i * {width} + j] =", f"y[i * {width} + j] =", f"x[i * {width} + j] +=", "a +="])
    return [*lines, "for (int i = 1; i < n + 5; i++)", f"    for (int j = 0; j < {width}; j++) {store} {reads};"]


def program(random, count):
    kernels = []
    for number in range(count):
        body = [line for _ in range(random.randint(1, 2)) for line in random.choice([collectives, exchange])(random)]
        lines = [
            "const int left = (rank + size - 1) % size, right = (rank + 1) % size;",
            "const int up = rank ? rank - 1 : MPI_PROC_NULL, down = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;",
            f"double a = rank, b = n, c = 1, d = -2, g[2], *p = rank == {random.randint(0, 2)} ? x + 1 : out + 10;",
            "g[0] = 3, g[1] = rank;",
            *body,
            "out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = g[0], out[5] = g[1], out[6] = *p;",
            "out[7] = left + right + up + down;",
        ]
        kernels.append(f"KERNEL(k{number})\n{{\n" + "".join(f"    {line}\n" for line in lines) + "}\n")
    return "\n".join([HEAD, *kernels])
