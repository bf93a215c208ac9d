kt_add_folders(*)
