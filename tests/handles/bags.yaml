format: 1
library: bags
headers: [bags.h]
summation: open
configuration: [BAGS_VERSION]
handles:
  - name: Bag
    members: {length: long, values: double *}
    acquire: |
      view->values = bag_unpack(handle, &view->length);
      return view->values != 0;
    release: |
      bag_pack(handle, view->values, view->length, changed);
  - name: Channel
    acquire: return handle >= 0;
functions:
  - name: bag_add
    requires: [Bag_length(x) == Bag_length(y)]
    means: |
      int bag_add(Bag y, double factor, Bag x) {
        for (long i = 0; i < Bag_length(x); i++) Bag_values(y)[i] += factor * Bag_values(x)[i];
        return 0;
      }
  - name: bag_sum
    means: |
      int bag_sum(Bag x, double *result) {
        double sum = 0;
        for (long i = 0; i < Bag_length(x); i++) sum += Bag_values(x)[i];
        *result = sum;
        return 0;
      }
  - name: bag_print
    effects: io
    returns: 0
