#include "headless.h"

int main(void)
{
    /* The page's code goes here. */

    return !instance;
}
