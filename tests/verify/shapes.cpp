#include <vector>

namespace numerics {

void in_vectors(const std::vector<double> &x, std::vector<double> &y, const double &a)
{
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += a * x[i];
    for (std::size_t i = 0; i < y.size(); ++i) y[i] *= y[i];
}

class Grid {
public:
    Grid(int n, int m) : n(n), m(m), u(n * m), v(n * m) {}
    void in_method(double rate);

private:
    int n, m;
    std::vector<double> u, v;
};

void Grid::in_method(double rate)
{
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < m; ++j) v[i * m + j] += rate * u[i * m + j];
    for (int i = 0; i < n; ++i)
        for (int j = 0; j < m; ++j) u[i * m + j] -= v[i * m + j];
}

template <class T> std::vector<T> in_template(const std::vector<T> &x)
{
    std::vector<T> y(x.size());
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] + 1;
    for (std::size_t i = 0; i < x.size(); ++i) y[i] *= x[i];
    return y;
}

float use(const std::vector<float> &x) { return in_template(x)[0]; }

}  // namespace numerics
