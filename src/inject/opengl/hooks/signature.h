/* Makes a function's parameters and arguments from a list of up to 15 types. */
#ifndef KT_INJECT_OPENGL_HOOKS_SIGNATURE_H
#define KT_INJECT_OPENGL_HOOKS_SIGNATURE_H

#define PARAMETERS(...) EACH_TYPE(AS_PARAMETER, __VA_ARGS__)
#define ARGUMENTS(...) EACH_TYPE(AS_ARGUMENT, __VA_ARGS__)
#define INTEGERS(...) EACH_TYPE(AS_INTEGER, __VA_ARGS__)

#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name
#define AS_INTEGER(type, name) (uint64_t) _Generic(name, float : 0, double : 0, default : name)

#define EACH_TYPE(make, ...)                                                                                     \
    SIXTEENTH(__VA_ARGS__, EACH_15, EACH_14, EACH_13, EACH_12, EACH_11, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, \
              EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, none)                                                      \
    (make, __VA_ARGS__)
#define SIXTEENTH(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, sixteenth, ...) sixteenth

#define EACH_1(make, type) make(type, p1)
#define EACH_2(make, type, ...) make(type, p2), EACH_1(make, __VA_ARGS__)
#define EACH_3(make, type, ...) make(type, p3), EACH_2(make, __VA_ARGS__)
#define EACH_4(make, type, ...) make(type, p4), EACH_3(make, __VA_ARGS__)
#define EACH_5(make, type, ...) make(type, p5), EACH_4(make, __VA_ARGS__)
#define EACH_6(make, type, ...) make(type, p6), EACH_5(make, __VA_ARGS__)
#define EACH_7(make, type, ...) make(type, p7), EACH_6(make, __VA_ARGS__)
#define EACH_8(make, type, ...) make(type, p8), EACH_7(make, __VA_ARGS__)
#define EACH_9(make, type, ...) make(type, p9), EACH_8(make, __VA_ARGS__)
#define EACH_10(make, type, ...) make(type, p10), EACH_9(make, __VA_ARGS__)
#define EACH_11(make, type, ...) make(type, p11), EACH_10(make, __VA_ARGS__)
#define EACH_12(make, type, ...) make(type, p12), EACH_11(make, __VA_ARGS__)
#define EACH_13(make, type, ...) make(type, p13), EACH_12(make, __VA_ARGS__)
#define EACH_14(make, type, ...) make(type, p14), EACH_13(make, __VA_ARGS__)
#define EACH_15(make, type, ...) make(type, p15), EACH_14(make, __VA_ARGS__)

#endif
