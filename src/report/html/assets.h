/* The files in page/, each kind joined in order of name and ended by a zero. embed.cmake defines these. */
#ifndef KT_REPORT_HTML_ASSETS_H
#define KT_REPORT_HTML_ASSETS_H

extern const unsigned char kt_page_style[];
extern const unsigned char kt_page_script[];

#endif
