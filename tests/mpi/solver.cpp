// Collectives that merge in C++, with the comments of merged.c.
#include <numeric>
#include <vector>

#include "kernels.h"

namespace {

using Vector = std::vector<double>;

double dot(const Vector &a, const Vector &b, MPI_Comm comm)
{
    const double local = std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    double global = 0;
    MPI_Allreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, comm);
    return global;
}

class Solver {
public:
    Solver(int n, const double *x, const double *y, MPI_Comm comm) : r_(x, x + n), z_(y, y + n), comm_(comm) {}

    double step(double alpha)
    {
        for (std::size_t i = 0; i < r_.size(); ++i) r_[i] -= alpha * z_[i];
        const double rr = product(r_, r_);
        const double rz = product(r_, z_);
        const double zz = product(z_, z_);
        return rr + 2 * rz + 3 * zz;
    }

private:
    double product(const Vector &a, const Vector &b) const
    {
        double sum = 0;
        for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm_);
        return sum;
    }

    Vector r_, z_;
    MPI_Comm comm_;
};

} // namespace

/* 2 1 */
KERNEL(with_vectors)
{
    Vector a(x, x + n), b(y, y + n);
    auto ab = dot(a, b, comm);
    auto bb = dot(b, b, comm);
    out[0] = ab, out[1] = bb;
}

/* 3 1 */
KERNEL(with_methods)
{
    Solver solver(n, x, y, comm);
    out[0] = solver.step(0.5);
}
